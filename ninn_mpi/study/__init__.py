"""Jobs, their trials, and the plan that cuts them into work units."""

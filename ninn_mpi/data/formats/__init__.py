"""The file formats behind `read_expression`, and the steps that they share."""

from ninn_mpi.cli.main import main

main()

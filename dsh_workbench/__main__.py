from dsh_workbench.cli import main

main()

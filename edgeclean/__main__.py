from edgeclean.cli.main import main

main()

from askew.cli.app import main

main()

from ghostlab_cli.main import main

main()

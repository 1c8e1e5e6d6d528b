from aerloom.cli import main

main()

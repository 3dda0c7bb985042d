from nicbench.commands.main import main

main()

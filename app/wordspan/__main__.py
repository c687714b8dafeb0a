from wordspan.cli import main

main()

from atline.cli import main

main()

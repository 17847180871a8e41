from headcam.cli import main

main()

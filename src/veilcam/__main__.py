from veilcam.cli import main

main()

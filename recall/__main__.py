from recall.cli import main

main(prog_name="recall")

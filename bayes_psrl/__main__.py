"""``python -m bayes_psrl``."""

from .cli import main

if __name__ == "__main__":
    main(prog_name="bayes-psrl")

"""The parts of scripts/torture. run.py tells the story; audit.py gives the verdict."""

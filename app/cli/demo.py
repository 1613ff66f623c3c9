"""`sinktrace demo`."""

import click


@click.command()
def demo() -> None:
    """Train, serve and score on simulated payments, and print the queue."""
    from sinktrace.app.demo.run import run_demo

    run_demo()

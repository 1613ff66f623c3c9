import click


@click.command()
def replay() -> None:
    raise NotImplementedError

import click


@click.command()
def retrain() -> None:
    raise NotImplementedError

import click


@click.command()
def people() -> None:
    raise NotImplementedError

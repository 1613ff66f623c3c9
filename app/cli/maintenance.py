import click


@click.command()
def migrate() -> None:
    raise NotImplementedError


@click.command()
def backup() -> None:
    raise NotImplementedError


@click.command()
def restore() -> None:
    raise NotImplementedError


@click.command()
def prune() -> None:
    raise NotImplementedError

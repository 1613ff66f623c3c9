"""Alembic runs this with the connection that `alembic_config` was given."""

from alembic import context

from sinktrace.app.migrations.schema import METADATA, is_ours

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=METADATA,
    include_name=is_ours,
    render_as_batch=True,
    transactional_ddl=True,
)
context.run_migrations()

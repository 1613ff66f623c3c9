"""FastAPI ignores a parameter that it does not know, so a mistyped filter would match all."""

import re

from fastapi import Request

from sinktrace.models.errors import InputError


async def refuse_unknown_parameters(request: Request) -> None:
    """A route takes the query parameters that its OpenAPI description lists."""
    if not request.query_params:
        return
    route = request.scope["route"]
    operation = request.app.state.described_paths[route.path_format][min(route.methods).lower()]
    taken = {p["name"]: p["schema"] for p in operation.get("parameters", ()) if p["in"] == "query"}
    if unknown := [name for name in request.query_params if name not in taken]:
        instead = ", ".join(taken) or "none"
        if not taken and "requestBody" in operation:
            instead += ": its options go in its body"
        raise InputError(
            f"Unknown query parameter: {', '.join(map(repr, unknown))}. This route takes {instead}."
        )
    for name in request.query_params:
        forms = taken[name].get("anyOf", [taken[name]])
        # An empty one would count as not given, and a number as seconds since 1970.
        is_date = any(form.get("format") == "date" for form in forms)
        if is_date and not re.fullmatch(r"\d{4}-\d\d-\d\d", request.query_params[name]):
            raise InputError(f"The query parameter {name!r} takes a date, as 2026-03-01.")
        is_list = any("items" in form for form in forms)
        if len(request.query_params.getlist(name)) > 1 and not is_list:
            raise InputError(f"The query parameter {name!r} is repeated, and takes one value.")

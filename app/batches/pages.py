from sinktrace.app.web.pages import page_router

router = page_router()

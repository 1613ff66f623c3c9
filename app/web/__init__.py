"""What all routes share: the application, errors, limits and the API page."""

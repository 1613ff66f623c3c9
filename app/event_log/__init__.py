"""What has changed, in order, for other systems. It holds ids, and no customer's data."""

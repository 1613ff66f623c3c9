class Follower:
    """Reads a service's events from now on, as another system would."""

    def __init__(self, client, after="latest", **query):
        self.client, self.query, self.cursor = client, query, after
        if after == "latest":
            self.news()

    def news(self):
        found, more = [], True
        while more:
            answer = self.client.get("/v1/events", params={"after": self.cursor} | self.query)
            page = answer.raise_for_status().json()
            found, self.cursor, more = found + page["items"], page["cursor"], page["next"]
        return found

    def said(self):
        """The news as (type, data), without the links."""
        return [
            (each["type"], {k: v for k, v in each["data"].items() if k not in ("url", "page")})
            for each in self.news()
        ]

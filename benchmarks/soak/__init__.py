"""The soak: batches and ledgers on PostgreSQL and S3, while workers are killed mid-job."""

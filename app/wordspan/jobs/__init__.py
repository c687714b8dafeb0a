"""Requests that outlive their connection: the store, the queue's engine, and webhooks."""

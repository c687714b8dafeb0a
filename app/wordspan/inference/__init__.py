"""What a worker does: a loaded model, its tasks, their review and their packing."""

"""Changes, and how a plan of them becomes rows or waits in the queue."""

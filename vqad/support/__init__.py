"""Plumbing shared by every floor: files, threads, memory and progress."""

"""A league for a class: enrolling it, entering a course system's download, and the grades that go back."""

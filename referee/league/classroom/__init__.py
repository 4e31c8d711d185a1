"""A league for a class: its private roster, a course system's download, and the grades that go back."""

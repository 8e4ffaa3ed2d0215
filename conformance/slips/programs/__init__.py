"""A file for each kind of mistake. Each public function is a program."""

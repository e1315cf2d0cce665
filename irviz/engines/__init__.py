"""Running a real compiler in a child process, and turning what it reports into a trace."""

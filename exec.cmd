@rem cmd.exe has no exec, so on Windows this stands in for it in the npm scripts.
@rem Elsewhere exec is what lets a signal to npm reach Toolyard.
@%*

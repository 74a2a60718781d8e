"""The float filter: compiled floating point that settles most contests, each under a proved error bound.

`proved` holds the tests, `arrays` turns integers into their input, and `compiling` sets the compiler's flags: all three
are trusted. `search` only proposes, and need only stay inside the arrays that it is handed. `loading` brings them in.
"""

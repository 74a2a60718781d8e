"""The float filter: compiled floating point that settles most contests, each under a proved error bound.

`proved` holds all that must be trusted, `search` only proposes, `arrays` feeds them, and `loading` brings them in.
"""

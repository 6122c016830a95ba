"""The referee's checker: a second checker, which uses only the standard library and nothing else of shatter.

`shatter checker` joins these modules into one file. So they are in ASCII, they import each other's names with
`from ... import`, and no two of them define the same name.
"""

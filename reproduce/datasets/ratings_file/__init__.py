"""Read a user's own table of ratings. Start at `reading.read_ratings_file`.

A column's *role* says what it holds, such as "file" or "listener" (see `layout.ROLES`). A *wide*
table has a column of ratings for each word. A *long* one has a column of words and one of ratings.

Throughout, `named` is the user's {role or word: column} from --column, and `missing` holds the
codes for no rating from --missing.
"""

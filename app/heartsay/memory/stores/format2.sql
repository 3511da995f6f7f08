-- Format 2: a fact may be reworded, so it keeps the sentences that it was drawn from, as a JSON list.
-- Never edit this file: a change is a new format, reached by a migration.

ALTER TABLE facts ADD COLUMN evidence TEXT NOT NULL DEFAULT '[]'

-- Format 3: a reply keeps why it was given, as a JSON object without words, and whether the person found it helpful.
-- Never edit this file: a change is a new format, reached by a migration.

ALTER TABLE turns ADD COLUMN reasons TEXT;
ALTER TABLE turns ADD COLUMN helpful INTEGER

-- Times are milliseconds since 1970. Boxes are pixels of the frame's picture.

-- Consecutive frames of one monitor, one size and one UTC offset.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    monitor TEXT, -- NULL for imported pictures and videos
    start_ms INTEGER NOT NULL,
    end_ms INTEGER NOT NULL,
    utc_offset INTEGER NOT NULL, -- seconds, where the user was at the time
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    script TEXT, -- the setting with which it was last read
    picture_bytes INTEGER NOT NULL DEFAULT 0,
    sealed INTEGER NOT NULL DEFAULT 0 -- something was erased from it, so no frame may be added
) STRICT;
CREATE INDEX runs_by_time ON runs (start_ms);

-- Times in which the recorder was paused, or the screen locked.
CREATE TABLE breaks (
    start_ms INTEGER PRIMARY KEY,
    end_ms INTEGER NOT NULL,
    utc_offset INTEGER NOT NULL,
    reason TEXT NOT NULL
) STRICT;

-- Each run has its own, so that erasing never looks beyond one run. `caption_id` columns point here.
CREATE TABLE captions (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    app TEXT NOT NULL,
    title TEXT NOT NULL
) STRICT;
CREATE INDEX captions_by_run ON captions (run_id);

CREATE TABLE frames (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- rises with time within a run
    run_id INTEGER NOT NULL REFERENCES runs,
    start_ms INTEGER NOT NULL,
    end_ms INTEGER NOT NULL,
    caption_id INTEGER, -- of the main window
    stand_in INTEGER, -- an earlier frame of the run, so like this one that its vector serves for both
    source TEXT,
    import_key BLOB,
    offset_ms INTEGER -- within a video
) STRICT;
CREATE INDEX frames_by_run ON frames (run_id);
CREATE INDEX frames_by_time ON frames (start_ms);
CREATE UNIQUE INDEX frames_by_import_key ON frames (import_key) WHERE import_key IS NOT NULL;

-- A frame whose picture was let go to save space has no row here.
CREATE TABLE pictures (
    frame_id INTEGER PRIMARY KEY REFERENCES frames ON DELETE CASCADE,
    layout BLOB NOT NULL
) STRICT;
CREATE INDEX frames_with_pictures ON pictures (frame_id); -- so that listing them reads no layout

CREATE TABLE sheets (
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    first_column INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (run_id, number)
) STRICT;

-- Sheets with cells that were painted out of a frame, to be erased once the recorder cannot point to them.
CREATE TABLE stained_sheets (
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    last_frame INTEGER NOT NULL, -- that was painted
    PRIMARY KEY (run_id, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE windows (
    frame_id INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE,
    depth INTEGER NOT NULL, -- 0 is in front
    caption_id INTEGER NOT NULL,
    focused INTEGER NOT NULL,
    x INTEGER NOT NULL,
    y INTEGER NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    PRIMARY KEY (frame_id, depth)
) STRICT, WITHOUT ROWID;

-- A line is on every frame of its run from first_frame to last_frame.
-- Its id is 2^46 unless it is familiar from the runs before, plus its run's id times 2^22, plus a serial number.
-- So the word index alone tells a match's run, can be searched within one run, and lists new text first.
CREATE TABLE lines (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    first_frame INTEGER NOT NULL,
    last_frame INTEGER NOT NULL,
    caption_id INTEGER, -- of the window that shows it
    text TEXT NOT NULL
) STRICT;
CREATE INDEX lines_by_run ON lines (run_id, last_frame, first_frame);

-- Where a line is, from a frame until its next move. Titles, and text that others read, have no box.
CREATE TABLE line_boxes (
    line_id INTEGER NOT NULL REFERENCES lines ON DELETE CASCADE,
    from_frame INTEGER NOT NULL,
    x INTEGER NOT NULL,
    y INTEGER NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    PRIMARY KEY (line_id, from_frame)
) STRICT, WITHOUT ROWID;

CREATE VIEW spaced_lines AS SELECT id, spaced(text) AS text FROM lines;
CREATE VIRTUAL TABLE line_words USING fts5 (
    text, content = spaced_lines, content_rowid = id, columnsize = 0, tokenize = ascii
);
INSERT INTO line_words (line_words, rank) VALUES ('secure-delete', 1);

-- Every word that is on any line, for finding those that a query only resembles.
CREATE TABLE vocabulary (
    id INTEGER PRIMARY KEY,
    word TEXT NOT NULL UNIQUE,
    lines INTEGER NOT NULL
) STRICT;
CREATE VIRTUAL TABLE word_parts USING fts5 (
    word, content = vocabulary, content_rowid = id, columnsize = 0, detail = none,
    tokenize = 'trigram case_sensitive 1'
);
INSERT INTO word_parts (word_parts, rank) VALUES ('secure-delete', 1);

-- Inserting here adds a line's words to the indexes, or with a change of -1 takes them out.
CREATE VIEW line_changes (id, text, change) AS SELECT 0, '', 0 WHERE false;
CREATE TRIGGER index_line INSTEAD OF INSERT ON line_changes BEGIN
    INSERT INTO line_words (line_words, rowid, text) VALUES (iif(new.change < 0, 'delete', NULL), new.id, spaced(new.text));
    INSERT INTO vocabulary (word, lines) SELECT value, 1 FROM json_each(distinct_words(new.text)) WHERE true
        ON CONFLICT DO UPDATE SET lines = lines + new.change;
END;
CREATE TRIGGER index_new_line AFTER INSERT ON lines BEGIN
    INSERT INTO line_changes VALUES (new.id, new.text, 1);
END;
CREATE TRIGGER reindex_line AFTER UPDATE OF text ON lines BEGIN
    INSERT INTO line_changes VALUES (old.id, old.text, -1), (new.id, new.text, 1);
END;
CREATE TRIGGER unindex_line AFTER DELETE ON lines BEGIN
    INSERT INTO line_changes VALUES (old.id, old.text, -1);
END;
CREATE TRIGGER index_word AFTER INSERT ON vocabulary BEGIN
    INSERT INTO word_parts (rowid, word) VALUES (new.id, new.word);
END;
CREATE TRIGGER unindex_word AFTER UPDATE ON vocabulary WHEN new.lines = 0 BEGIN
    INSERT INTO word_parts (word_parts, rowid, word) VALUES ('delete', new.id, new.word);
    DELETE FROM vocabulary WHERE id = new.id;
END;

-- What made a vector. Vectors are comparable only within one row of this table.
CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    weights TEXT NOT NULL,
    adapter TEXT NOT NULL, -- '' for none
    UNIQUE (weights, adapter)
) STRICT;

-- A vector's id is a serial number that is never used again, times 2^24, plus its run's id.
CREATE TABLE frame_vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    frame_id INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE,
    model_id INTEGER NOT NULL REFERENCES models,
    lines TEXT, -- always NULL, since it is of the whole picture
    levels BLOB NOT NULL -- 1024 int8, for rescoring
) STRICT;
CREATE INDEX frame_vectors_by_frame ON frame_vectors (frame_id, model_id);
CREATE VIRTUAL TABLE frame_signs USING vec0 (signs bit[1024], chunk_size = 256);
CREATE TRIGGER delete_frame_signs AFTER DELETE ON frame_vectors BEGIN
    DELETE FROM frame_signs WHERE rowid = old.id;
END;

-- A passage is some of the lines that its frame was the first to show.
CREATE TABLE passage_vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    frame_id INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE,
    model_id INTEGER NOT NULL REFERENCES models,
    lines TEXT, -- a JSON array of their serial numbers, or {"part": that} for a part of another passage
    levels BLOB NOT NULL -- 384 int8
) STRICT;
CREATE INDEX passage_vectors_by_frame ON passage_vectors (frame_id, model_id);
CREATE VIRTUAL TABLE passage_signs USING vec0 (signs bit[384], chunk_size = 256);
CREATE TRIGGER delete_passage_signs AFTER DELETE ON passage_vectors BEGIN
    DELETE FROM passage_signs WHERE rowid = old.id;
END;

-- The model that a stage's jobs were last brought into line with.
CREATE TABLE stages (
    stage TEXT PRIMARY KEY,
    model_id INTEGER NOT NULL REFERENCES models
) STRICT, WITHOUT ROWID;

-- Indexing that a frame still needs, in the order in which workers take it.
CREATE TABLE jobs (
    stage TEXT NOT NULL,
    urgent INTEGER NOT NULL DEFAULT 0, -- someone is waiting for it
    run_start_ms INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    frame_id INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE,
    worker TEXT, -- the process that is on it now
    failures INTEGER NOT NULL DEFAULT 0,
    reason TEXT, -- for the last failure
    deferred INTEGER NOT NULL DEFAULT 0, -- the frame came with its text, so only its picture awaits this
    PRIMARY KEY (stage, urgent DESC, run_start_ms DESC, run_id, frame_id)
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX jobs_by_frame ON jobs (frame_id, stage);
CREATE INDEX prompt_jobs ON jobs (stage, urgent DESC, run_start_ms DESC, run_id, frame_id) WHERE NOT deferred;
CREATE INDEX jobs_in_hand ON jobs (worker) WHERE worker IS NOT NULL;

CREATE TABLE facts (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Times are milliseconds since 1970. Boxes are pixels of the frame's picture.

-- Consecutive frames of one monitor and one size.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    monitor TEXT, -- NULL for imported pictures
    start_ms INTEGER NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    script TEXT, -- the setting with which it was last read
    picture_bytes INTEGER NOT NULL DEFAULT 0,
    sealed INTEGER NOT NULL DEFAULT 0 -- something was erased from it, so no frame may be added
) STRICT;
CREATE INDEX runs_by_time ON runs (start_ms);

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
    utc_offset INTEGER NOT NULL, -- seconds, where the user was at the time
    caption_id INTEGER, -- of the main window
    stand_in INTEGER, -- an earlier frame of the run, so like this one that its vector serves for both
    source TEXT,
    import_key BLOB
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
CREATE TABLE lines (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    first_frame INTEGER NOT NULL,
    last_frame INTEGER NOT NULL,
    caption_id INTEGER, -- of the window that shows it
    text TEXT NOT NULL
) STRICT;
CREATE INDEX lines_by_run ON lines (run_id, last_frame);

-- Where a line is, from a frame until its next move. Window titles are the lines that have no box.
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
    text, content = spaced_lines, content_rowid = id, columnsize = 0,
    tokenize = 'unicode61 remove_diacritics 2'
);
INSERT INTO line_words (line_words, rank) VALUES ('secure-delete', 1);
CREATE TRIGGER index_line AFTER INSERT ON lines BEGIN
    INSERT INTO line_words (rowid, text) VALUES (new.id, spaced(new.text));
END;
CREATE TRIGGER unindex_line AFTER DELETE ON lines BEGIN
    INSERT INTO line_words (line_words, rowid, text) VALUES ('delete', old.id, spaced(old.text));
END;

-- What made a vector. Vectors are comparable only within one row of this table.
CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    weights TEXT NOT NULL,
    adapter TEXT NOT NULL, -- '' for none
    UNIQUE (weights, adapter)
) STRICT;

CREATE TABLE vectors (
    frame_id INTEGER PRIMARY KEY REFERENCES frames ON DELETE CASCADE,
    model_id INTEGER NOT NULL REFERENCES models,
    levels BLOB NOT NULL -- 1024 int8, for rescoring
) STRICT;
CREATE INDEX vectors_by_model ON vectors (model_id);

-- The signs of the same vectors, for the scan. The rowid is the frame's id.
CREATE VIRTUAL TABLE vector_signs USING vec0 (signs bit[1024], model_id integer);
CREATE TRIGGER delete_signs AFTER DELETE ON vectors BEGIN
    DELETE FROM vector_signs WHERE rowid = old.frame_id;
END;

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
    PRIMARY KEY (stage, urgent DESC, run_start_ms DESC, run_id, frame_id)
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX jobs_by_frame ON jobs (frame_id, stage);
CREATE INDEX jobs_in_hand ON jobs (worker) WHERE worker IS NOT NULL;

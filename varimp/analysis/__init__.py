"""Agreement, accuracy and crossings: results in, tables out."""

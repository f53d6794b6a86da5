// Package columnfile turns column blocks into Parquet files and back, a column
// at a time. Any Parquet reader can read the files; this package reads only its own.
//
// Pages are assembled here from parquet-go's format and encoding packages,
// because its column writers take a value object per row and hash every one
// of them again, however the rows arrive. On one core they write the events of
// this package's benchmarks at 1.2 M rows/s, and Writer does at 13 M.
//
// Each column chunk is written in one of these ways:
//
//	one value, or only nulls   a single run, read as a constant
//	values that repeat         a dictionary and its indexes, read as a coded vector
//	other 64-bit integers      DELTA_BINARY_PACKED
//	other strings and bytes    DELTA_LENGTH_BYTE_ARRAY
//	other truth values         RLE
//	anything else              PLAIN
//
// A list's items are stored likewise. A column is compressed with Snappy unless
// its first page shows that this would save less than a quarter.
//
// Checksums cover all that is read, and are checked before it is decoded: a chunk's
// metadata holds the CRC of its pages with their headers, and the footer holds its
// own. The CRC in a page's header is for other readers. A file whose checksums
// match and whose contents disagree is an error too, and never a panic.
package columnfile

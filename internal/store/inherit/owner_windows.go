package inherit

import (
	"io/fs"
	"os"
)

const noFollow = 0

// A file inherits its directory's access list here.
func chown(*os.File, fs.FileInfo) {}

//go:build race

package job_test

const racing = true

// Package repotest tests the repository as a whole: what its modules may import, and that its
// documents match its code.
package repotest

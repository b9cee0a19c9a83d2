package secret

import "os"

// LearnVariable adds the value of an environment variable that is known to hold a secret, whatever its name.
func (s *Set) LearnVariable(name string) { s.learnSecret(os.Getenv(name)) }

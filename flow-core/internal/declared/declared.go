// Package declared lets the operators reach the declaration behind a flow.State, which users cannot.
//
// An operator looks at its state several times for each row, and State.Get would copy the whole value
// each time. The declaration's handle gives a pointer to it.
package declared

import "github.com/flowgo/flowgo/flow-core/driver"

// Link is what a flow.State embeds. It adds no exported name to that.
type Link struct{ state *driver.State }

// LinkTo returns the link to a state's declaration.
func LinkTo(state *driver.State) Link { return Link{state} }

func (l Link) declaration() *driver.State { return l.state }

// Of returns the declaration of a state that embeds a [Link].
func Of(state interface{ declaration() *driver.State }) *driver.State { return state.declaration() }

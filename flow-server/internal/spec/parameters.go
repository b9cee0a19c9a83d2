package spec

import "slices"

// Parameters lists the keys of a computation's static parameters that the worker reads for the class.
func (c Class) Parameters() []string {
	keys := []string{"weight_multiplier", "interrupting_weight_multiplier"}
	if c.IsCompanion() {
		keys = append(keys, "function_ids")
	}
	if c.IsCompanion() && !c.IsSwift() {
		keys = append(keys, "internal_states")
	}
	switch {
	case c.IsSource():
		return keys
	case c.IsSwift():
		return append(keys, "allow_batching_with_relaxed_guarantees")
	}
	return append(keys, "processing_mode")
}

// WorkerParameters lists the keys of a computation's static parameters that are the worker's own in some class.
func WorkerParameters() []string { return slices.Concat(Transform.Parameters(), SwiftMap.Parameters()) }

// WorkerDynamicParameters lists the keys of a computation's dynamic parameters that are the worker's own.
func WorkerDynamicParameters() []string {
	return []string{
		"desired_partition_count", "min_partition_count", "max_partition_count", "max_read_window",
		"sink_channel_multiplier", "allowed_partition_count_deviation", "partition_count_double_delay", "partition_count_half_delay",
		"desired_average_partition_cpu_load", "desired_average_partition_memory_used", "desired_average_partition_timer_count",
		"desired_average_partition_messages_per_second", "desired_average_partition_bytes_per_second",
	}
}

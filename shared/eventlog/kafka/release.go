package kafka

// Release implements eventlog.Log. The topic is its owner's, so nothing is deleted from it.
func (l *Log) Release() (string, error) {
	return "Kafka keeps the records that were sent through the topic until its own retention deletes them, and a replay of the topic would bring them back.", nil
}

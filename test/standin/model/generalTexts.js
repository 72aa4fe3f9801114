// Sentences on no one subject. With a model, a clause's bar is a quantile of their scores.
const GENERAL_TEXTS = `
The river rose two metres after a week of rain.
Can you move our meeting to Thursday afternoon?
She planted tomatoes along the south wall.
The committee will publish its findings in spring.
My knee hurts when I climb stairs.
Who left the window open last night?
The orchestra tuned up while the hall filled.
Bake the loaf until the crust sounds hollow.
Our team lost in extra time again.
The server restarts every night at three.
Glaciers carve valleys over thousands of years.
I think the second book was better than the first.
Please water the plants while I am away.
The bridge is closed to lorries until June.
He taught himself to play the accordion.
What time does the museum open on Sundays?
Bees find their way home by the sun.
The new manager starts on Monday.
We ran out of coffee this morning.
A cold front is moving in from the west.
The children built a fort out of cushions.
Inflation slowed for the third month in a row.
I cannot remember where I parked.
The novel is set in a fishing village.
Turn left at the church and keep going uphill.
Her thesis deals with medieval trade routes.
The printer on the second floor is jammed.
Happy birthday, I hope you have a lovely day!
Copper conducts heat better than steel.
The election was decided by a few hundred votes.
Do you want pasta or soup tonight?
The lighthouse has not been manned since the war.
I started running to sleep better.
The function returns an empty list for bad input.
Owls can turn their heads a long way round.
They repainted the kitchen a pale green.
The train was so full that we stood all the way.
Is it too late to sign up for the pottery class?
The judge adjourned the hearing until Friday.
Thanks for a wonderful evening.
Volcanic soil is good for growing grapes.
The baby finally slept through the night.
Our sales grew fastest in the north.
Why does the moon look larger near the horizon?
The film drags a little in the middle.
He keeps his tools in an old biscuit tin.
Wear boots, because the path is muddy.
The vaccine is given in two doses.
I disagree with almost everything in that article.
The harbour freezes over in hard winters.
She won the chess tournament without losing a game.
The roof needs new tiles before autumn.
Let me know if you can come on Saturday.
Most of the island is covered in pine forest.
The engine makes a ticking noise when it is cold.
We are hiring two nurses and a cook.
How do you say good morning in Finnish?
The painting was found in an attic.
Rinse the rice until the water runs clear.
That joke was funnier the first time.
The satellite circles the earth every ninety minutes.
My grandmother grew up on a farm.
The library is quietest just after it opens.
Prices of wheat fell after a good harvest.
I have a sore throat and a slight fever.
The dog barks at every passing bicycle.
Read the first three chapters for next week.
The castle changed hands four times.
Could you turn the music down a bit?
The update made the app start faster.
Salmon swim upstream to lay their eggs.
We got lost twice on the way to the lake.
The mayor opened a new swimming pool.
His handwriting is almost impossible to read.
A triangle's angles add up to two right angles.
I would love to see the northern lights.
The factory runs three shifts a day.
Where did you buy that jacket?
The choir rehearses on Wednesday evenings.
Fog delayed the start of the race.
The soup needs more salt.
Researchers counted fewer butterflies this year.
I am sorry that I missed your call.
The tenants complained about the noise.
Tighten the bolts in a star pattern.
The poem has no punctuation at all.
Our daughter is learning to drive.
The desert gets surprisingly cold at night.
Who is presenting at tomorrow's workshop?
The goalkeeper saved two penalties.
Antibiotics do not work against viruses.
The cat knocked a glass off the shelf.
This chair is more comfortable than it looks.
Talks between the two countries have resumed.
I need a haircut before the wedding.
The map shows a footpath that no longer exists.
Stretch gently after you exercise.
The album was recorded in a barn.
Are there any eggs left in the fridge?
Wind turbines supply a third of the region's power.
He apologised and offered to help tidy up.
The exam covers algebra and geometry.
Snow fell on the hills overnight.
I keep meaning to learn how to knit.
The company moved its office to the coast.
Whales sing to each other over great distances.
Put the boxes in the spare room for now.
The play ends with a wedding and a duel.
What a beautiful sunset that was!
The database holds ten years of weather readings.
Roman roads were built in several layers.
My neighbour keeps chickens.
The lift is out of order, so take the stairs.
She speaks four languages fluently.
Let the dough rest for an hour.
The union has called a strike for next month.
I dreamt that I was back at school.
The telescope needs a clear, dark sky.
Shall we meet outside the cinema?
The marathon route passes five parks.
Moss grows on the shady side of the shed.
The report is due by the end of the quarter.
I have never been good at remembering names.
The ferry crosses the strait twice a day.
Use a sharp knife for the onions.
The twins look nothing alike.
An earthquake shook the city before dawn.
How long have you lived here?
The battery lasts about two days.
The gallery shows work by local students.
We should leave early to avoid the traffic.
Iron rusts faster near the sea.
The speech went on for over an hour.
I found a wasps' nest under the eaves.
The game has a clever ending.
Farmers are hoping for a dry week.
Remember to bring a towel and goggles.
The senator denied the allegations.
This song always reminds me of summer.
The compiler warns about an unused variable.
Penguins huddle together to keep warm.
Our flight lands shortly after midnight.
The dentist says that I grind my teeth.
They have been married for forty years.
Sand the wood before you varnish it.
The town holds a lantern festival in November.
Is this seat taken?
Light travels more slowly through glass.
The startup makes software for dairy farms.
I am reading a biography of a polar explorer.
The pond is full of tadpoles.
He was promoted to head of the department.
Nobody knows who built the stone circle.
Can I borrow your ladder this weekend?
The recipe serves six people.
Police closed the street for a parade.
My laptop fan is very loud.
The mountain hut sleeps twenty walkers.
Good luck with your interview!
Coral reefs suffer when the water warms.
She sketches strangers on the bus.
The contract runs for three years.
I prefer tea in the afternoon.
The old mill is now a restaurant.
Check the tyre pressure before a long drive.
The class went on a trip to the zoo.
Why is the sky red this evening?
The striker has signed for a rival club.
Yeast turns sugar into gas and alcohol.
We spent the whole day clearing the garage.
The magazine has a new editor.
I feel much better than yesterday.
Wolves have returned to the national park.
The slides are in the shared folder.
Fold the paper in half and then in half again.
The opera lasts nearly five hours.
Did you hear the thunder last night?
House building has picked up in the suburbs.
My brother collects old radios.
The cave paintings show horses and deer.
Keep the seedlings out of direct sun.
The debate became rather heated.
I tripped over the cable and spilled my drink.
Mars has two small moons.
The hotel room looked out over a courtyard.
What are you doing for the holidays?
The firewall blocks all incoming connections.
He whistles while he washes up.
The treaty ended a long war.
Fresh basil makes all the difference.
The students organised a charity concert.
I will be working from home tomorrow.
Oak trees can live for centuries.
The referee did not see the foul.
Which colour do you like best?
The hospital is building a new wing.
We watched the boats from the pier.
Prime numbers never run out.
Her speech at the funeral was very moving.
The tap in the bathroom keeps dripping.
Cyclists must dismount on the footbridge.
I have finally finished the jigsaw.
The market sells cheese, fish and flowers.
Sleep helps the brain to store memories.
Tell everyone that I said hello.
The sculpture is made of scrap metal.
A fox has been visiting our garden.
The survey asked people about their commute.
How far is it to the next village?
It was the hottest July on record.
`
	.trim()
	.split('\n');

module.exports = { GENERAL_TEXTS };
